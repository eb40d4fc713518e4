-- What a save keeps, refuses and leaves behind.
local graft = require "graft"
local raises = require "spec.support.raises"
local Workspace = require "spec.support.workspace"

local space
local function in_workspace()
  before_each(function()
    space = Workspace.new()
    space:expect(0, 'cp -r "$ROOT"/spec/fixtures/graphs/model . && cp -r model original')
  end)
  after_each(function()
    space:remove()
  end)
end

local function load(name)
  return graft.load(space.folder .. "/" .. name)
end

local function files(folder)
  return space:expect(0, "cd " .. folder .. " && find . -mindepth 1 | sort | xargs").stdout
end

describe("a save", function()
  in_workspace()

  it("loses a model's variables only by force, and then leaves none of their files", function()
    for _, command in ipairs { "run freeze_variables model", "convert in.pbtxt" } do
      for _, target in ipairs { "model", "model/saved_model.pb" } do
        local line = ("graft %s -o %s"):format(command, target)
        assert.matches("would lose .*%-%-force", space:expect(2, line).stderr)
        space:expect(0, "diff -r model original && " .. line .. " --force")
        assert.not_matches("variables", files "model")
        space:expect(0, "rm -r model && cp -r original model")
      end
    end
  end)

  it("tells a model by its content, whatever its name", function()
    space:expect(0, "ln -s model/saved_model.pb link.pb && graft convert model -o a.meta.pbtxt")
    space:expect(0, "graft convert model -o a.meta && mv a.meta a.pb && mv a.meta.pbtxt a.pbtxt")
    for _, target in ipairs { "link.pb", "a.pb", "a.pbtxt" } do
      assert.matches("would lose", space:expect(2, "graft convert in.pbtxt -o " .. target).stderr)
    end
  end)

  it("gives a Lua host the same choice", function()
    local graph = load "in.pbtxt"
    assert.error_matches(function()
      graph:save(assert(space.folder .. "/model", "a message is no option"))
    end, "would lose")
    graph:save(space.folder .. "/model", { force = true })
    assert.same({}, { table.unpack(load("model"):variables()) })
  end)

  it("replaces its own earlier output without force", function()
    for _, step in ipairs { "inference", "freeze_variables" } do
      local line = ("graft run %s model -o %s_out"):format(step, step)
      space:expect(0, line .. " && " .. line)
    end
  end)

  it("does not copy earlier outputs that lie in the input", function()
    space:expect(0, "graft convert model -o model/first && graft convert model -o model/second")
    assert.equal(files "original", files "model/second")
    space:expect(0, "mkdir model/all && graft convert model -o model/all/1")
    space:expect(0, "graft convert model -o model/all/2")
    assert.not_matches("all/1", files "model/all/2")
  end)

  it("does not make a folder without the variables", function()
    space:expect(0, "graft convert model -o lone.meta && rm -f lone.index lone.data*")
    for _, input in ipairs { "- < model/saved_model.pb", "lone.meta" } do
      local done = space:expect(2, "graft convert -o out " .. input)
      assert.matches("would lack its variables", done.stderr)
      space:expect(0, "! test -e out")
    end
  end)

  it("refuses dumps that could overwrite the input", function()
    space:expect(0, "graft run simplify in.pbtxt --dump-dir dumps")
    assert.equal("./00-input.pbtxt ./01-simplify.pbtxt\n", files "dumps")
    local done = space:expect(2, "graft run simplify dumps/01-simplify.pbtxt --dump-dir dumps")
    assert.matches("could overwrite this input", done.stderr)
  end)
end)

describe("a variable", function()
  in_workspace()

  it("takes a new value, which a save writes and a failed step takes back", function()
    local graph = load "model"
    local variable = graph:variables()[1]
    local old = variable.value
    assert.same({ "Variable", "VarHandleOp" }, { variable.name, variable.node.op })
    graph:run(function()
      variable.value = old * 5
      graft.decline "changed my mind"
    end)
    assert.equal(old, variable.value)
    variable.value = old * 2
    graph:save(space.folder .. "/out")
    assert.equal(old * 2, load("out"):variables()[1].value)
    space:expect(0, "diff -r model original")
  end)

  it("keeps its type and shape", function()
    local variable = load("model"):variables()[1]
    raises("holds float[2,2], not float[]", function()
      variable.value = 1
    end)
    raises("cannot be assigned", function()
      variable.name = "other"
    end)
  end)

  it("does not lose its new value to another checkpoint", function()
    space:step("double.lua", "local v = graph:variables()[1] v.value = v.value * 2")
    local line = "graft run %s inference model -D checkpoint=original -o out.pb"
    assert.matches("would be lost", space:expect(1, line:format "double.lua").stderr)
    space:expect(0, line:format "use_checkpoint double.lua")
    assert.equal(load("model"):variables()[1].value * 2, load("out.pb"):node("Variable").constant)
  end)

  it("takes its part of a checkpoint by name, and is not written without it", function()
    space:expect(0, 'cp -r "$ROOT"/spec/fixtures/graphs/*.pbtxt "$ROOT"/spec/fixtures/checkpoint .')
    local line = "graft run use_checkpoint unsaved.pbtxt -D checkpoint=checkpoint -o "
    space:expect(0, line .. "out.meta")
    local part = load("out.meta"):variables()[3]
    assert.equal("grid/part_1", part.name)
    assert.same({ { 2, 3 }, { 6, 7 }, { 10, 11 } }, part.value:to_table())
    assert.matches("no room", space:expect(2, line .. "out.pb").stderr)
  end)

  it("is not read from a checkpoint that a sandboxed rule file chooses", function()
    space:step("read.lua", 'graph:run(graft.passes.use_checkpoint { checkpoint = "original" })')
    assert.matches("cannot choose the files", space:expect(1, "graft run read.lua model").stderr)
    space:expect(0, "graft run read.lua model --trust")
  end)
end)
