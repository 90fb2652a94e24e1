-- Every rank sends before it receives. That works up to the eager limit, with a warning, and hangs above it.
--   collsim run examples/send_first.lua --ranks 4 --size 1MiB

local bytes = params.size or "1KiB"
mpi.send((rank + 1) % size, bytes)
mpi.recv((rank - 1) % size, bytes)
