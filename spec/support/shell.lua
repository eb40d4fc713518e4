-- Runs programs, the graft command above all, and handles the files that they read and write.
local shell = {}

function shell.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

-- nil when there is no such file.
function shell.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

function shell.write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

-- Gives { status, stdout, stderr } for a line of sh. After a signal, status is 128 plus its number.
function shell.sh(line)
  local errors = os.tmpname()
  local pipe = assert(io.popen(("{ %s\n} </dev/null 2>%s"):format(line, errors)))
  local stdout = pipe:read "a"
  local _, how, code = pipe:close()
  local stderr = shell.read(errors)
  os.remove(errors)
  return { status = how == "signal" and 128 + code or code, stdout = stdout, stderr = stderr }
end

-- The words as one line of sh.
function shell.line(...)
  local words = { ... }
  for i, word in ipairs(words) do
    words[i] = shell.quote(word)
  end
  return table.concat(words, " ")
end

function shell.run(...)
  return shell.sh(shell.line(...))
end

shell.root = shell.sh("pwd").stdout:sub(1, -2)
shell.build = os.getenv "GRAFT_BUILD" or shell.root .. "/build"
shell.command = os.getenv "GRAFT" or shell.build .. "/graft"
-- An interpreter that can load this build's Lua module.
shell.lua = os.getenv "GRAFT_LUA" or "lua5.4"

function shell.graft(...)
  return shell.run(shell.command, ...)
end

-- Makes an empty folder, to be removed with shell.remove.
function shell.temporary_folder()
  return shell.sh("mktemp -d").stdout:sub(1, -2)
end

function shell.remove(path)
  shell.run("rm", "-rf", "--", path)
end

return shell
