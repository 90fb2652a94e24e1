-- One round of put_bibw, in a program that asks for errors to be returned and then looks at none.
mpi.errors_return(true)
local peer = 1 - rank
local win = mpi.win_allocate(4096)
win:post({peer})
win:start({peer})
win:put(peer, 4096, 0)
win:complete()
win:wait()
win:free()
