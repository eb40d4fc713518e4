std = "lua54"
max_line_length = 100
files["spec"] = { std = "+busted" }
files["lua/types"] = { unused = false, ignore = { "241" } }
