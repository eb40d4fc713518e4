local graft = require "graft"
local shell = require "spec.support.shell"

-- From each annotated class to its parent and the set of its members.
local function read_annotations()
  local classes = {}
  for path in shell.sh("ls lua/types/*.lua").stdout:gmatch "[^\n]+" do
    local by_variable, class = {}, nil
    for line in io.lines(path) do
      local name, parent = line:match "^%-%-%-@class ([%w._]+):? ?([%w._]*)"
      local field = line:match "^%-%-%-@field ([%w_]+)"
      local variable = line:match "^local ([%w_]+)"
      local owner, member = line:gsub("^function ", ""):match "^([%w_]+)[.:]([%w_]+)"
      if name then
        classes[name] = classes[name] or { members = {} }
        class = classes[name]
        class.parent = class.parent or parent ~= "" and parent
      elseif field then
        class.members[field] = true
      elseif variable then
        by_variable[variable] = class
      elseif owner then
        assert(by_variable[owner], path .. ": " .. line).members[member] = true
      end
    end
  end
  return classes
end

local classes = read_annotations()

local function annotated_members(name)
  local members, class = {}, classes[name]
  while class do
    for member in pairs(class.members) do
      members[member] = true
    end
    class = classes[class.parent]
  end
  return members
end

local function assert_agree(name, exported)
  local annotated, faults = annotated_members(name), {}
  for _, member in ipairs(exported) do
    if not annotated[member] then
      faults[#faults + 1] = ("%s.%s has no annotation"):format(name, member)
    end
    annotated[member] = nil
  end
  for member in pairs(annotated) do
    faults[#faults + 1] = ("%s.%s is annotated, but not exported"):format(name, member)
  end
  table.sort(faults)
  assert.equal("", table.concat(faults, "\n"))
end

describe("the annotations", function()
  it("agree with the module", function()
    local exported = {}
    for name in pairs(graft) do
      exported[#exported + 1] = name
    end
    assert.is_true(#exported > 10)
    assert_agree("graft", exported)
  end)

  -- The class "node" is annotated as graft.Node, and "shape context" as graft.ShapeContext.
  for class, members in pairs(require("graft.internal").members()) do
    if #members > 0 then
      it("agree with the class " .. class, function()
        assert_agree("graft." .. (" " .. class):gsub(" (%l)", string.upper), members)
      end)
    end
  end
end)
