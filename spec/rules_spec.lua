local graft = require "graft"
local rules = require "spec.support.rules"
local testing = require "graft.testing"

local op, capture, rest, scalar = graft.op, graft.capture, graft.rest, graft.scalar
local rule = rules.rule

local INPUTS = "x = input() z = input() "
local NEGATED_TWICE = op.Neg { op.Neg { "v" } }
local cancel = rule { match = NEGATED_TWICE, replace = "v" }

local function rewrites(step, before, after, params)
  assert.rewrites(step, INPUTS .. before, INPUTS .. after, params)
end

local function leaves_alone(step, text)
  assert.leaves_alone(step, INPUTS .. text)
end

local function fails(part, options, text)
  local message = rules.failure(options, INPUTS .. (text or "y = Neg { Neg { x } } return y"))
  assert.matches(part, message, 1, true)
  assert.matches("%.lua:%d+", message)
end

describe("replace", function()
  it("runs to a fixed point, in functions too", function()
    rewrites(cancel, "return Tanh { Neg { Neg { Neg { Neg { x } } } } }", "return Tanh { x }")
    rewrites(cancel, "f = func({ 'float' }, function(a) return Tanh { Neg { Neg { a } } } end)",
      "f = func({ 'float' }, function(a) return Tanh { a } end)")
  end)

  it("lets the earlier rule go first, and rules feed each other", function()
    local to_sin = rule { match = op.Neg { "v" }, replace = op.Sin { "v" } }
    local text = "return Tanh { Neg { Neg { x } } }"
    rewrites({ cancel, to_sin }, text, "return Tanh { x }")
    rewrites({ to_sin, cancel }, text, "return Tanh { Sin { Sin { x } } }")
    local to_neg = rule { match = op.Cos { "v" }, replace = op.Neg { "v" } }
    rewrites({ cancel, to_neg }, "return Tanh { Cos { Cos { x } } }", "return Tanh { x }")
    rewrites({ { cancel }, { to_neg } }, "y = Cos { Cos { x } }", "y = Neg { Neg { x } }")
  end)

  it("gives new nodes the root's name, scope and device", function()
    local step = rule { match = op.Relu { "v" }, replace = op.Maximum { "v", 0 } }
    local graph = testing.run(step, "x = input() y = Relu { x }:on '/cpu:0' y.name = 'layer/y'")
    local zero = graph:node "layer/y":input(2).node
    assert.same({ "Maximum", "/cpu:0" }, { graph:node "layer/y".op, graph:node "layer/y".device })
    assert.same({ "layer/Const", "/cpu:0" }, { zero.name, zero.device })
  end)

  it("keeps an output's name through an Identity", function()
    rewrites(cancel, "y = Neg { Neg { x } } return y", "y = Identity { x } return y")
    rewrites(cancel, "y = Neg { Neg { x } }", "y = Identity { x }")
  end)

  it("keeps an inner node that others use, or declines if it is exclusive", function()
    local text = "a = Neg { x } return Sub { Neg { a }, a }"
    rewrites(cancel, text, "return Sub { x, Neg { x } }")
    leaves_alone(rule { match = NEGATED_TWICE, replace = "v", exclusive = true }, text)
  end)

  it("comes back to an exclusive match once the other consumer has gone", function()
    local exclusive = rule { match = NEGATED_TWICE, replace = "v", exclusive = true }
    local drop = rule { match = op.Sub { "v", op.Neg }, replace = "v" }
    rewrites({ exclusive, drop }, "a = Neg { x } return Tanh { Sub { Neg { a }, a } }",
      "return Tanh { x }")
  end)

  it("moves control inputs", function()
    local before = "c = NoOp {} a = Neg { x } a:add_control_input(c) return Tanh { Neg { a } }"
    rewrites(cancel, before,
      "c = NoOp {} i = Identity { x } i:add_control_input(c) return Tanh { i }")
    rewrites(rule { match = NEGATED_TWICE, replace = op.Abs { "v" } }, before,
      "c = NoOp {} a = Abs { x } a:add_control_input(c) return Tanh { a }")
  end)

  it("keeps a new constant in the TensorFlow 1 branch of what it replaces", function()
    local zero = rule { match = op.Sub { "v", "v" }, replace = 0 }
    for _, branch in ipairs {
      "Switch { x, input 'bool' }",
      "graft.op._SwitchN { x, input 'int32', num_outs = 2 }",
    } do
      local text = ("s = %s d = Sub { s, s } return Neg { d }"):format(branch)
      local constant = testing.run(zero, INPUTS .. text):node "d"
      assert.equal("Const", constant.op)
      assert.equal("s", constant:control_inputs()[1]:input(1).node.name)
    end
  end)

  it("moves control outputs", function()
    local after = "c = NoOp {} i = Identity { x } c:add_control_input(i) return Tanh { i }, c"
    for _, name in ipairs { "a", "b" } do
      local before =
        "c = NoOp {} a = Neg { x } b = Neg { a } c:add_control_input(%s) return Tanh { b }, c"
      rewrites(cancel, before:format(name), after)
    end
  end)

  describe("over a stateful node", function()
    local noise = "r = RandomUniform { { 2 }, dtype = 'float' } "
    local match = op.Mul { op.RandomUniform { "shape" }, "v" }

    it("still runs it", function()
      rewrites(rule { match = match, replace = "v" }, noise .. "return Tanh { Mul { r, x } }",
        noise .. "i = Identity { x } i:add_control_input(r) return Tanh { i }")
    end)

    it("does not repeat its effects unless it absorbs them", function()
      local replace = op.RandomStandardNormal { "shape", dtype = "float" }
      local text = noise .. "return Mul { r, x }"
      local graph, diagnostics = testing.run(rule { match = match, replace = replace },
        INPUTS .. text)
      assert.same_graph(INPUTS .. text, graph)
      assert.matches("absorbs_effects", diagnostics[1].text)
      rewrites(rule { match = match, replace = replace, absorbs_effects = true }, text,
        "return RandomStandardNormal { { 2 }, dtype = 'float' }")
    end)
  end)

  it("reuses rests, attributes and captured nodes", function()
    rewrites(rule { match = op.AddN { op.ZerosLike, rest "vs" }, replace = op.AddN { rest "vs" } },
      "return AddN { x, ZerosLike { x }, z }", "return AddN { x, z }")
    rewrites(rule {
      match = op.MatMul { op.Neg { "a" }, "b", transpose_a = capture "t" }:as "product",
      replace = op.Neg { graft.like "product" { "a", "b", transpose_b = capture "t" } },
    }, "y = MatMul { Neg { x }, z, transpose_a = true }",
      "y = Neg { MatMul { x, z, transpose_a = true, transpose_b = true } }")
  end)

  it("gives a lone constant the root's dtype", function()
    rewrites(rule { match = op.Sub { "v", "v" }, replace = scalar(0) },
      "return Tanh { Sub { x, x } }", "return Tanh { scalar(0, 'float') }")
  end)

  describe("at a node with several outputs", function()
    local text = "s = IdentityN { x, z } return Sub { s, s:output(1) }"

    it("takes a list", function()
      rewrites(rule { match = op.IdentityN { rest "vs" }, replace = rest "vs" }, text,
        "return Sub { x, z }")
      rewrites(rule {
        match = op.IdentityN { "a", "b" },
        replace = function(m) return { op.Neg { m.a }, m.b } end,
      }, text, "return Sub { Neg { x }, z }")
    end)

    it("declines to lose a used one", function()
      leaves_alone(rule { match = op.IdentityN { "a", "_" }, replace = "a" }, text)
    end)

    it("replaces only the selected one", function()
      rewrites(rule { match = op.IdentityN { "_", "b" }:output(1), replace = "b" }, text,
        "return Sub { IdentityN { x, z }, z }")
    end)
  end)

  describe("with several roots", function()
    local both = op.IdentityN { op.Sin { "v" }, op.Cos { "w" } }
    local fuse = rule {
      match = { op.Sub { "v", "k" }, op.Div { "w", "k" } },
      replace = { both:output(0), both:output(1) },
    }

    it("replaces each", function()
      rewrites(fuse, "k = input() return Pow { Sub { x, k }, Div { z, k } }",
        "k = input() n = IdentityN { Sin { x }, Cos { z } } return Pow { n, n:output(1) }")
    end)

    it("keeps the name of each", function()
      local graph = testing.run(fuse,
        INPUTS .. "k = input() a = Sub { x, k } b = Div { z, k } return a, b")
      assert.equal(graph:value "a", graph:node "b":input(1).node:output(0))
      assert.equal(1, graph:node "b":input(1).index)
    end)

    it("pairs off any number of siblings", function()
      local graph, diagnostics = testing.run(fuse, function(g)
        g.x = g.input()
        for _ = 1, 5000 do
          g.x.body:add(g.Sub { g.x, g.x })
          g.x.body:add(g.Div { g.x, g.x })
        end
      end)
      assert.same({}, diagnostics)
      assert.is_nil(graph:nodes "Sub"() or graph:nodes "Div"())
    end)

    it("declines when one depends on another", function()
      leaves_alone(fuse, "return Div { Tanh { Sub { x, z } }, z }")
    end)
  end)
end)

describe("a rule in an odd graph", function()
  local square = rule { match = op.Mul { "v", "v" }, replace = op.Neg { op.Pow { "v", 2 } } }
  local CUSTOM = 'node { name: "u" op: "Custom" }'
  local MUL =
    'node { name: "m" op: "Mul" input: ["u", "u"] attr { key: "T" value { type: DT_HALF } } }'

  local function run(text)
    return testing.run(square, graft.parse(text))
  end

  it("types an unknown op's output by its consumers", function()
    local graph = run(CUSTOM .. MUL)
    assert.equal("half", graph:node "m":input(1).node:input(2).dtype)
    assert.equal("half", graph:add(op.Abs { graph:node "u" }).dtype)
  end)

  it("warns and goes on where the graph is at fault", function()
    for reason, text in pairs {
      ["names no node"] = MUL,
      ["leaves its types"] = [[library { function {
        signature { name: "f" input_arg { name: "a" type_attr: "T" }
                    attr { name: "T" type: "type" } }
        node_def { name: "m" op: "Mul" input: ["a", "a"]
                   attr { key: "T" value { placeholder: "T" } } }
      } }]],
      ["is not sound"] = CUSTOM .. 'node { name: "m" op: "Mul" input: ["u", "u"] }',
    } do
      local graph, diagnostics = run(text)
      assert.equal("m", graph:nodes "Mul"().name)
      assert.matches(reason, diagnostics[1].text)
    end
  end)
end)

describe("a rule's functions", function()
  local text = "return Tanh { Neg { Neg { x } } }"

  it("get the captures, the body and the parameters", function()
    local step = rule {
      params = { factor = { type = "number", default = 2 } },
      match = NEGATED_TWICE,
      where = function(_, params) return params.factor > 0 end,
      replace = function(m, body, params)
        assert.equal(body, m.root.body)
        return op.Mul { m.v, params.factor }
      end,
    }
    rewrites(step, text, "return Tanh { Mul { x, 2 } }")
    rewrites(step, text, "return Tanh { Mul { x, 3 } }", { factor = 3 })
    rewrites(step, text, text, { factor = 0 })
  end)

  it("may add nodes themselves, and the unused ones go", function()
    local function replace_with(is_used)
      return rule {
        match = NEGATED_TWICE,
        replace = function(_, body)
          body:add(op.Cos { "v" })
          local sine = body:add(op.Sin { "v" })
          return is_used and sine or nil
        end,
      }
    end
    rewrites(replace_with(true), text, "return Tanh { Sin { x } }")
    leaves_alone(replace_with(false), text)
  end)

  it("may edit in place, once at each node", function()
    local step = rule {
      match = op.LeakyRelu,
      replace = function(m) m.root.attr.alpha = m.root.attr.alpha * 2 end,
    }
    rewrites(step, "return LeakyRelu { x, alpha = 1 }", "return LeakyRelu { x, alpha = 2 }")
  end)

  it("may decline the whole step", function()
    local refuse = rule { match = op.Tanh, where = function() graft.decline "no" end, report = "" }
    local graph = testing.graph(INPUTS .. text)
    assert.same({ false, "no" }, { graph:run { cancel, refuse } })
    assert.same_graph(INPUTS .. text, graph)
  end)

  it("may run other rules", function()
    local step = rule {
      match = op.Tanh,
      replace = function(m, body)
        body.graph:run(cancel)
        return op.Sin { m.root:input(1) }
      end,
    }
    rewrites(step, text, "return Sin { x }")
  end)
end)

describe("insert_after", function()
  it("fires once at each node, and moves the consumers", function()
    rewrites(rule { match = op.Neg, insert_after = op.Neg { op.Abs { "root" } } },
      "a = Neg { x } return Sub { a, Tanh { a } }",
      "a = Neg { Abs { Neg { x } } } return Sub { a, Tanh { a } }")
  end)

  it("reaches a kept name and a function's result", function()
    local step = rule { match = op.Neg, insert_after = function(m) return op.Abs { m.root } end }
    local graph = testing.run(step, INPUTS .. "y = Neg { x } return y")
    local y = graph:node "y"
    assert.equal("Abs", y.op == "Identity" and y:input(1).node.op or y.op)
    rewrites(step, "f = func({ 'float' }, function(a) return Neg { a } end)",
      "f = func({ 'float' }, function(a) return Abs { Neg { a } } end)")
  end)
end)

describe("report", function()
  it("warns once at each match, and edits nothing", function()
    local text = INPUTS .. "a = Mul { x, z } b = Mul { z, z }"
    local graph, found = testing.run(rule { match = op.Mul { "a", "b" }, report = "slow" }, text)
    assert.same_graph(text, graph)
    assert.same({ "a", "b" }, { found[1].node, found[2].node, found[3] })
    assert.matches("slow", found[1].text)
  end)
end)

describe("a faulty rule", function()
  it("is refused where it is written", function()
    fails("did you mean 'replace'?", { match = op.Neg, replce = "v" })
    fails("needs `match`", { replace = "v" })
    fails("exactly one of", { match = op.Neg })
    fails("exactly one of", { match = op.Neg, replace = "v", report = "" })
    fails("`where` must be a function", { match = op.Neg, where = true, report = "" })
  end)

  it("is refused even where it would not match", function()
    fails("no capture 'inptu'; did you mean 'input'?",
      { match = op.Cos { "input" }, replace = "inptu" })
    fails("did you mean 'Square'?", { match = op.Cos { "v" }, replace = op.Sqaure { "v" } })
    fails("Sub takes 2 inputs", { match = op.Cos { "v" }, replace = op.Sub { "v" } })
  end)

  it("names the node at which it fails", function()
    local function with(replace)
      return { match = op.Neg { op.Neg { "input" } }, replace = replace }
    end
    fails("at node 'y' (Neg)", with(function() error "oops" end))
    fails("no capture 'inptu'; did you mean 'input'?", with(function(m) return m.inptu end))
    fails("is int32, but what it replaces is float", with(op.Cast { "input", DstT = "int32" }))
    fails("insert_after keeps that node", with(op.Abs { "root" }))
    fails("must return what to build", with(function() return true end))
    fails("'b' is nil in this match",
      { match = op.Neg { graft.optional(op.Sub { "a", "b" }) }, replace = "b" })
  end)

  it("cannot make a cycle", function()
    local function later(_, body)
      return body:node "c"
    end
    local graph = testing.graph(INPUTS .. "a = Neg { x } b = Tanh { a } c = Tanh { b } return c")
    assert.error_matches(function() graph:run(rule { match = op.Neg, replace = later }) end,
      "cycle")
    assert.equal("a", graph:node "b":input(1).node.name)
  end)

  it("is stopped and named when it never ends", function()
    local grow = graft.rule "grow" {
      match = op.Neg { "v" },
      replace = op.Neg { op.Neg { op.Neg { "v" } } },
    }
    local there = graft.rule "there" { match = op.Sin { "v" }, replace = op.Cos { "v" } }
    local back = graft.rule "back" { match = op.Cos { "v" }, replace = op.Sin { "v" } }
    local text = INPUTS .. "return Sin { Neg { Neg { Neg { x } } } }"
    local graph = testing.graph(text)
    assert.error_matches(function() graph:run(grow) end, "'grow' .* keeps matching its own output")
    assert.error_matches(function() graph:run({ cancel, there, back }, nil, { verify = false }) end,
      "the rules 'there' .*, 'back' ")
    assert.same_graph(text, graph)
  end)

  it("is not suspected for a long run of real work", function()
    local step = rule { match = op.Neg { op.Neg { "v" } }, replace = op.Neg { "v" } }
    local graph = testing.graph(function(g)
      local chain = g.input()
      for _ = 1, 30000 do
        chain = g.Neg { chain }
      end
      return chain
    end)
    assert.is_true(graph:run(step))
    assert.equal(2, #graph:sorted_nodes())
  end)
end)
