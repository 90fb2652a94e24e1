local first = params.first or rank
local second = 1 - first
local win = mpi.win_allocate(1024)
win:lock(first, "exclusive")
win:get(first, 8, 0)
win:flush(first)
mpi.compute("100ms")
win:lock(second, "exclusive")
win:get(second, 8, 0)
win:unlock(second)
win:unlock(first)
win:free()
