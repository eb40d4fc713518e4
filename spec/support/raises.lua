-- Asserts that `action` raises an error that holds `text`, and that names a line of `action`.
return function(text, action)
  local has_returned, message = pcall(action)
  assert(not has_returned, "no error was raised; expected: " .. text)
  message = tostring(message)
  assert(message:find(text, 1, true), ("expected '%s' in: %s"):format(text, message))
  local source = debug.getinfo(action, "S")
  local file, line = message:match "^(.-):(%d+): "
  line = tonumber(line) or 0
  assert(
    file == source.short_src and line >= source.linedefined and line <= source.lastlinedefined,
    "the error does not name its place: " .. message
  )
end
