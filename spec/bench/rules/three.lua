return require "crowd"(0)
