-- Usage: lua5.4 host.lua IN OUT
local graft = require "graft"
local input, output = ...

local graph = graft.load(input)
assert(graph:run(graft.passes.auto_shard { num_workers = 3, index = 1 }))
graph:save(output)
