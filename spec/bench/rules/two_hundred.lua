return require "crowd"(197)
