local Workbench = require "spec.support.workbench"
local census = require "spec.support.census"
local shell = require "spec.support.shell"
local text = require "spec.support.graph_text"
local node, placeholder = text.node, text.placeholder

describe("graft census", function()
  local space
  before_each(function() space = Workbench.new() end)
  after_each(function() space:remove() end)

  local function take(size)
    return space:json(0, "graft census g.pbtxt --size " .. size)
  end

  -- "count shape" for each.
  local function shapes(parts, size)
    space:graph("g.pbtxt", parts)
    local found = {}
    for i, shape in ipairs(take(size).shapes) do
      found[i] = shape.count .. " " .. shape.shape
    end
    return found
  end

  local function matched_roots(pattern)
    local roots, report = {}, space:json(0, shell.line("graft", "match", pattern, "g.pbtxt"))
    for _, match in ipairs(report.matches) do
      roots[match.node] = true
    end
    return roots
  end

  local function numbers(names)
    local subset = {}
    for i, name in ipairs(names) do
      subset[i] = tonumber(name:sub(2))
    end
    return subset
  end

  it("agrees with an exhaustive search on random graphs", function()
    local total = 0
    for seed = 1, 60 do
      local nodes = census.random_graph(seed, 10)
      space:write("g.pbtxt", census.graph_text(nodes))
      for size = 1, 5 do
        local expected, found, report, sum = {}, {}, take(size), 0
        for form, subsets in pairs(census.exhaustive(nodes, size)) do
          expected[form], sum = { #subsets }, sum + #subsets
        end
        for i, shape in ipairs(report.shapes) do
          local form = census.form(nodes, numbers(shape.example.nodes))
          found[form] = { shape.count, found[form] }
          assert.is_true(i == 1 or shape.count <= report.shapes[i - 1].count)
        end
        assert.same(expected, found, ("seed %d, size %d"):format(seed, size))
        assert.equal(sum, report.total)
        total = total + sum
      end
    end
    assert.is_true(total > 3000)
  end)

  it("gives patterns that match every subgraph of their shape", function()
    local checked = 0
    for seed = 101, 130 do
      local nodes = census.random_graph(seed, 9)
      space:write("g.pbtxt", census.graph_text(nodes))
      local size = 2 + seed % 3
      local subsets = census.exhaustive(nodes, size)
      for _, shape in ipairs(take(size).shapes) do
        local roots = shape.pattern and matched_roots(shape.pattern)
        local form = census.form(nodes, numbers(shape.example.nodes))
        for _, subset in ipairs(roots and subsets[form] or {}) do
          local has_root = false
          for _, index in ipairs(subset) do
            has_root = has_root or roots["n" .. index]
          end
          assert(has_root and roots[shape.example.root], seed .. ": " .. shape.pattern)
          checked = checked + 1
        end
      end
    end
    assert.is_true(checked > 100)
  end)

  it("tells apart shapes in which every node looks alike", function()
    -- Six nodes under a hub, in one ring or in two.
    local function rings(prefix, length, stride)
      local parts = { placeholder(prefix) }
      for i = 0, 5 do
        local successor = i - i % length + (i + stride) % length
        parts[#parts + 1] = node(prefix .. i, "Sub", { prefix, prefix .. successor })
      end
      return table.concat(parts)
    end
    space:graph("g.pbtxt", { rings("a", 6, 1), rings("b", 3, 1), rings("c", 6, 5) })
    local report = take(7)
    assert.same({ 2, 2, 1 }, { #report.shapes, report.shapes[1].count, report.shapes[2].count })
  end)

  it("gets through the symmetries of a large star", function()
    local parts = { placeholder "x" }
    for i = 1, 20 do
      parts[#parts + 1] = node("a" .. i, "Neg", { "x" }) .. node("b" .. i, "Abs", { "a" .. i })
    end
    space:graph("g.pbtxt", parts)
    assert.equal(1, take(41).total)
    assert.equal(20, take(40).shapes[1].count)
  end)

  it("spells ports, control edges and shared nodes", function()
    local source = node("u", "Unique", { "x" })
    local x = placeholder "x"
    assert.same({ "1 Sub(Unique#1:1, #1)", "1 Unique(Placeholder)" },
      shapes({ x, source, node("s", "Sub", { "u:1", "u" }) }, 2))
    assert.same({ "1 NoOp(^Placeholder)" }, shapes({ x, node("n", "NoOp", { "^x" }, {}) }, 2))
    assert.is_nil(take(2).shapes[1].pattern)
    assert.same({ "1 Neg(Placeholder#1), Abs(#1)" },
      shapes({ x, node("a", "Neg", { "x" }), node("b", "Abs", { "x" }) }, 3))
  end)

  it("counts in functions, whose arguments are no nodes", function()
    local found = shapes({
      node("c", "Const"),
      [[library { function {
        signature { name: "f" input_arg { name: "a" type: DT_FLOAT }
                    output_arg { name: "out" type: DT_FLOAT } }
        node_def { name: "n" op: "Neg" input: "a" }
        node_def { name: "m" op: "Mul" input: "a" input: "n:y:0" }
        ret { key: "out" value: "m:z:0" } } }]],
    }, 2)
    assert.same({ "1 Mul(_, Neg)" }, found)
    assert.same({ m = true }, matched_roots(take(2).shapes[1].pattern))
    assert.matches("at m in function f\n", space:expect(0, "graft census g.pbtxt --size 2").stdout)
  end)

  it("captures a node that callers may feed, since no pattern looks into one", function()
    space:write("g.pbtxt", ([[graph_def { %s }
      signature_def { key: "s" value { inputs { key: "i" value { name: "c:0" } } } }
    ]]):format(text.graph { text.ints("c", 1), node("y", "Sub", { "c", "c" }) }))
    local pattern = take(2).shapes[1].pattern
    assert.equal('op.Sub { "fed", "fed" }', pattern)
    assert.same({ y = true }, matched_roots(pattern))
  end)

  it("writes total before shapes, and keeps to --top", function()
    local line = "graft census in.pbtxt --size 2 --top 1"
    assert.matches('^{"total":3,"shapes":%[{"count":1,', space:expect(0, line .. " --json").stdout)
    assert.equal(1, #space:json(0, line).shapes)
    assert.matches("and 2 more shapes", space:expect(0, line).stdout)
    assert.same({ total = 0, shapes = {} }, space:json(0, "graft census in.pbtxt --size 5"))
  end)

  it("refuses a duplicate name, a missing input and a size out of range", function()
    local function refusal(options)
      local done = space:expect(2, "graft census g.pbtxt " .. options)
      assert.equal("", done.stdout)
      return done.stderr
    end
    space:graph("g.pbtxt", { placeholder "x", placeholder "x" })
    assert.matches("g.pbtxt: node 'x' .*duplicate name", refusal "--size 1")
    space:graph("g.pbtxt", { node("y", "Neg", { "gone" }) })
    assert.matches("node 'y' .*'gone' names no node", refusal "--size 1")
    assert.matches("from 1 to 64, not 0", refusal "--size 0")
    assert.matches("from 1 to 64, not 65", refusal "--size 65")
    assert.matches("%-%-size", refusal "")
  end)

  it("warns once of each unknown op", function()
    space:graph("g.pbtxt", { node("a", "Mystery"), node("b", "Mystery", { "a" }) })
    local warnings = space:expect(0, "graft census g.pbtxt --size 2").stderr
    assert.matches("^graft: warning: [^\n]*unknown op 'Mystery'[^\n]*\n$", warnings)
  end)

  it("stops at the work limit, and shows progress only on a terminal", function()
    local parts = { placeholder "x" }
    for i = 1, 300 do
      parts[i + 1] = node("n" .. i, "Neg", { "x" })
    end
    space:graph("g.pbtxt", parts)
    local line = "graft census g.pbtxt --size 5 --limit 5000000"
    local done = space:expect(1, line)
    assert.equal("", done.stdout)
    assert.matches("^graft: error: [^\r]*work limit of 5000000 steps", done.stderr)
    assert.matches("\r%[#+ *%] +%d+%%", space:on_terminal(line))
    assert.equal(300 * 299 // 2, take(3).total)
  end)

  it("keeps awkward names as text", function()
    space:write("g.pbtxt", Workbench.AWKWARD)
    local done = space:expect(0, "graft census g.pbtxt --size 2")
    assert.is_nil((done.stdout .. done.stderr):find "\27")
    local shape = take(2).shapes[1]
    assert.is_true(matched_roots(shape.pattern)[shape.example.root])
  end)
end)
