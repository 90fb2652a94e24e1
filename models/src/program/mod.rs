//! Rank programs and algorithms in Lua.
