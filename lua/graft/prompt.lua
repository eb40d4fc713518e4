-- What an entry at `graft repl` means, and how a name there can be finished.
local graft = require "graft"
local inspect = require "graft.inspect"
local internal = require "graft.internal"

---@class graft.Prompt
---@field globals table<string, any>
local Prompt = {}
Prompt.__index = Prompt

---Ops and the members of `graft` need no prefix.
---@param name any
---@return any
local function look_up(name)
  if type(name) ~= "string" then
    return nil
  elseif graft.definition(name) then
    return graft.op[name]
  end
  local is_member, member = pcall(function()
    return graft[name]
  end)
  return is_member and member or nil
end

---@param ... any
local function show(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = inspect.describe(texts[i])
  end
  if texts.n > 0 then
    print(table.concat(texts, "\t"))
  end
end

---The entry as a step; nil when its text stops short.
---@param text string
---@return function?
function Prompt:compile(text)
  local chunk, problem
  -- A local variable would be gone by the next entry.
  for _, reading in ipairs { "return " .. text, (text:gsub("^%s*local%s", "")), text } do
    chunk, problem = load(reading, "=entry", "t", self.globals)
    if chunk then
      return function()
        show(chunk())
      end
    end
  end
  local _, as_expression = load("return " .. text, "=entry", "t")
  if not (problem .. "\n" .. as_expression .. "\n"):find "<eof>\n" then
    error(problem, 0)
  end
end

---@param subject any
---@return string[]
local function names_in(subject)
  local class, names = getmetatable(subject), {}
  if rawequal(subject, graft.op) then
    return internal.op_names()
  elseif type(subject) == "table" or class == "attribute table" or class == "list of passes" then
    for name in pairs(subject) do
      names[#names + 1] = type(name) == "string" and name or nil
    end
  end
  return names[1] and names or internal.members()[class] or {}
end

---@param path string As in "graph.main".
---@return any
function Prompt:follow(path)
  local subject = self.globals
  for name in path:gmatch "[^.]+" do
    subject = subject[name]
  end
  return subject
end

---@param start string
---@return string names One a line.
function Prompt:complete(start)
  local path, separator, stem = start:match "^(.*)([.:])([%w_]*)$"
  local groups = { names_in(self.globals), names_in(_G), names_in(graft), internal.op_names() }
  if path then
    local is_found, subject = pcall(self.follow, self, path)
    groups = { is_found and names_in(subject) or {} }
  end
  local prefix, lines = path and path .. separator or "", {}
  stem = stem or start
  for _, names in ipairs(groups) do
    for _, name in ipairs(names) do
      if name:sub(1, #stem) == stem and name:find "^[%w_]+$" then
        lines[#lines + 1] = prefix .. name .. "\n"
      end
    end
  end
  table.sort(lines)
  return table.concat(lines)
end

---@param globals table<string, any>
---@param graph graft.Graph
---@param load_step fun(name: string): graft.Step
---@return graft.Prompt
return function(globals, graph, load_step)
  local outer = getmetatable(globals) and _G or {}
  globals.graft, globals.graph = globals.require "graft", graph

  ---@param step graft.Runnable Also the path of a rule file.
  ---@param params? graft.Params
  function globals.run(step, params)
    local is_done, reason = graph:run(type(step) == "string" and load_step(step) or step, params)
    if not is_done then
      graft.decline(reason)
    end
  end

  setmetatable(globals, {
    __index = function(_, name)
      return outer[name] or look_up(name)
    end,
  })
  return setmetatable({ globals = globals }, Prompt)
end
