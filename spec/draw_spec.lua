local Workbench = require "spec.support.workbench"
local text = require "spec.support.graph_text"
local node, placeholder = text.node, text.placeholder

describe("graft draw", function()
  local space
  before_each(function() space = Workbench.new() end)
  after_each(function() space:remove() end)

  local function panels(options)
    return space:json(0, "graft draw " .. options).panels
  end

  -- "name", or "name:mark".
  local function boxes(panel)
    local names = {}
    for i, box in ipairs(panel.boxes) do
      names[i] = box.name .. (box.mark and ":" .. box.mark or "")
    end
    return table.concat(names, " ")
  end

  local function numbered(i)
    return "n" .. i
  end

  it("draws each node and edge of a small graph", function()
    local panel = panels("in.pbtxt")[1]
    assert.equal("x a b y", boxes(panel))
    assert.same({ from = 2, to = 3, control = false }, panel.arrows[3])
    local dot = space:expect(0, "graft draw in.pbtxt").stdout
    assert.matches("^digraph.*Tanh", dot)
    assert.equal(3, select(2, dot:gsub("%->", "")))
  end)

  it("writes the format that the name asks for", function()
    local starts = { ["a.gv"] = "digraph", ["a.svg"] = "<%?xml", ["a.png"] = "\137PNG" }
    for name, start in pairs(starts) do
      space:expect(0, "graft draw in.pbtxt -o " .. name)
      assert.matches("^" .. start, space:read(name))
    end
    assert.matches("must end in", space:expect(2, "graft draw in.pbtxt -o a.jpg").stderr)
  end)

  it("needs Graphviz only for pictures, and gives up on a slow one", function()
    local graft = 'PATH=$PWD "$(command -v graft)" draw in.pbtxt '
    space:expect(0, graft .. "-o a.dot")
    assert.matches("install the package graphviz", space:expect(2, graft .. "-o a.svg").stderr)
    space:write("dot", "#!/bin/sh\nexec /bin/sleep 600\n")
    local done = space:expect(1, "chmod +x dot; " .. graft .. "-o a.svg --time-limit 0.5")
    assert.matches("Graphviz did not finish", done.stderr)
    assert.is_nil(space:read "a.svg")
  end)

  it("draws a neighbourhood, and counts the edges that leave it", function()
    space:graph("g.pbtxt", Workbench.chain(9, numbered))
    assert.equal("n3 n4 n5:focus n6 n7", boxes(panels("g.pbtxt --node n5")[1]))
    local panel = panels("g.pbtxt --node n5:0 --radius 1")[1]
    assert.equal("n4 n5:focus n6", boxes(panel))
    assert.same({ 1, 0 }, { panel.boxes[1].hidden_edges, panel.boxes[2].hidden_edges })
  end)

  it("draws a function, and finds a node in one", function()
    space:graph("g.pbtxt", { text.binary_function("minus", "n:z:0", "n", "Sub", { "a", "b" }) })
    assert.equal("a b n out", boxes(panels("g.pbtxt --function minus")[1]))
    assert.equal("minus", panels("g.pbtxt --node n")[1]["function"])
    assert.matches("did you mean 'minus'",
      space:expect(2, "graft draw g.pbtxt --function minsu").stderr)
    assert.matches("no node 'q'", space:expect(2, "graft draw g.pbtxt --node q").stderr)
  end)

  it("follows the serving signature into the function that does its work", function()
    space:write("g.pbtxt", ([[graph_def { %s }
      signature_def { key: "serving_default"
                      value { outputs { key: "o" value { name: "call:0" } } } }
    ]]):format(text.graph {
      placeholder "x",
      text.binary_call("call", "f", { "x", "x" }),
      text.binary_function("f", "n:z:0", "n", "Sub", { "a", "b" }),
    }))
    assert.equal("f", panels("g.pbtxt")[1]["function"])
    assert.matches("drawing function 'f'", space:expect(0, "graft draw g.pbtxt").stderr)
    assert.equal("x call", boxes(panels("g.pbtxt --function main")[1]))
  end)

  it("collapses scopes and hides weights", function()
    space:graph("g.pbtxt", {
      placeholder "x",
      text.ints("one/w", 1),
      node("one/product", "MatMul", { "x", "one/w" }),
      node("one/relu", "Relu", { "one/product" }),
      node("two/a", "Neg", { "one/relu" }),
      node("two/b", "Sub", { "two/a", "one/relu" }),
    })
    local panel = panels("g.pbtxt --collapse 1")[1]
    assert.equal("x one two", boxes(panel))
    assert.same({ "MatMul", 2, 1, 2 },
      { panel.boxes[2].op, panel.boxes[2].nodes, panel.hidden_weights, #panel.arrows })
  end)

  it("picks the depth for a large graph", function()
    space:graph("g.pbtxt", Workbench.chain(1000, function(i)
      return ("model/layer%d/n%d"):format((i - 1) // 50, i)
    end))
    local panel = panels("g.pbtxt")[1]
    assert.same({ 2, 21 }, { panel.collapse, #panel.boxes })
    assert.equal(1001, #panels("g.pbtxt --collapse 0")[1].boxes)
  end)

  it("bounds a dense graph that has no scopes, and says so", function()
    math.randomseed(1)
    local parts = { placeholder "n0" }
    for i = 1, 3000 do
      local inputs = {}
      for j = 1, 6 do
        inputs[j] = numbered(math.random(0, i - 1))
      end
      parts[i + 1] = node(numbered(i), "AddN", inputs)
    end
    space:graph("g.pbtxt", parts)
    local panel = panels("g.pbtxt")[1]
    assert.same({ 300, 2701 }, { #panel.boxes, panel.left_out })
    assert.is_true(#panel.arrows <= 600)
    assert.matches("2701 nodes short", space:expect(0, "graft draw g.pbtxt -o g.svg").stderr)
    assert.equal(200, #panels("g.pbtxt --node n0 --radius 9")[1].boxes)
  end)

  it("marks the changes between two graphs", function()
    local x = placeholder "x"
    space:graph("a.pbtxt", { x, node("old", "Neg", { "x" }), node("y", "Sub", { "x", "old" }) })
    space:graph("b.pbtxt", { x, node("new", "Abs", { "x" }), node("y", "Sub", { "x", "new" }) })
    local before, after = table.unpack(panels "a.pbtxt b.pbtxt")
    assert.equal("x old:removed y:changed", boxes(before))
    assert.equal("x new:added y:changed", boxes(after))
    assert.same({ "added", nil, "added" },
      { after.arrows[1].mark, after.arrows[2].mark, after.arrows[3].mark })
    assert.matches("no nodes differ", space:expect(0, "graft draw a.pbtxt a.pbtxt").stderr)
  end)

  it("draws only the surroundings of a small change to a large graph", function()
    local parts = Workbench.chain(500, numbered)
    space:graph("a.pbtxt", parts)
    parts[#parts + 1] = node("tap", "Abs", { "n250" })
    space:graph("b.pbtxt", parts)
    local before, after = table.unpack(panels "a.pbtxt b.pbtxt")
    assert.same({ "n250", "n250 tap:added" }, { boxes(before), boxes(after) })
  end)

  it("draws a function that only one side has", function()
    space:graph("a.pbtxt", {})
    space:graph("b.pbtxt", { text.binary_function("f", "n:z:0", "n", "Sub", { "a", "b" }) })
    assert.equal("a:added b:added n:added out:added", boxes(panels("a.pbtxt b.pbtxt")[1]))
    assert.equal("before", panels("b.pbtxt a.pbtxt")[1].side)
    space:expect(0, "graft draw a.pbtxt -o empty.svg")
  end)

  it("keeps awkward names as text", function()
    space:graph("g.pbtxt", { Workbench.AWKWARD, node("", ""), node(("é"):rep(99), "Neg", { "x" }) })
    for _, options in ipairs { "", "--collapse 9", "in.pbtxt" } do
      local done = space:expect(0, "graft draw g.pbtxt -o g.svg " .. options)
      assert.equal("", done.stderr)
      local svg = space:read "g.svg"
      assert.matches([[>&lt;/font&gt;&amp;b;\N]], svg, 1, true)
      assert.matches([[>a&quot;]; x [\n\x1b[31m<]], svg, 1, true)
      assert.is_nil(svg:find "\27" or svg:find "&b;" or svg:find "\u{FFFF}")
      assert.truthy(utf8.len(svg))
    end
  end)
end)
