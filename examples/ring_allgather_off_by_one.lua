-- The ring of ring_allgather.lua with an off-by-one. No rank hangs, and the verifier names the missing block.
--   collsim run allgather --ranks 12 --size 4KiB --algorithm examples/ring_allgather_off_by_one.lua

collectives = { "allgather", "allgatherv" }

function messages(ranks)
  return ranks * (ranks - 1)
end

function run(call)
  local right, left = (rank + 1) % size, (rank - 1) % size
  mpi.copy(call.send, call.recv:block(rank))
  for step = 1, size - 2 do -- one step too few
    local outgoing, incoming = (rank - step + 1) % size, (rank - step) % size
    mpi.sendrecv(right, call.recv:block(outgoing), left, call.recv:block(incoming))
  end
end
