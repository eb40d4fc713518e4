-- A run does not verify the standard rules, so this does.
local json = require "dkjson"
local shell = require "spec.support.shell"

-- These are only made of the others.
local COMPOSED = { inference = true, tf_data = true }

-- graft makes no examples of tf.data's stages, random ops, gradients or tensor arrays.
-- spec/tensorflow runs these rules in TensorFlow.
local UNTESTED = {
  deterministic_attribute = true,
  sloppy_attribute = true,
  dropout = true,
  custom_gradient = true,
  fixed_array_size = true,
}

describe("the standard rules hold in", function()
  for path in shell.sh("ls rules/*.lua").stdout:gmatch "[^\n]+" do
    local name = path:match "([%w_]+)%.lua$"
    local text = shell.read(path)
    if not COMPOSED[name] and (text:find "graft%.rule" or text:find '\n%s*rule "') then
      it(name, function()
        local done = shell.graft("verify", name, "--json")
        if done.status == 2 then
          return assert.matches("Dataset", text)
        end
        for _, rule in ipairs(json.decode(done.stdout).rules) do
          local is_excused = UNTESTED[rule.name] or rule.remark == "it replaces nothing"
          local example = rule.counterexample
          assert.equal(is_excused and "untested" or "holds", rule.verdict,
            ("%s: %s\n%s"):format(rule.name, rule.remark, example and example.text))
        end
      end)
    end
  end
end)
