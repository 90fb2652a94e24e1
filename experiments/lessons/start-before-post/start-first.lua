local peer = 1 - rank
local win = mpi.win_allocate(1024)
win:start({peer})
win:post({peer})
win:put(peer, 1024, 0)
win:complete()
win:wait()
win:free()
