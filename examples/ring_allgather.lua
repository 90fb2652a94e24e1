-- An allgather in size - 1 steps: each rank passes the block that it got last to its right neighbour.
--   collsim run allgather --ranks 12 --size 4KiB --algorithm examples/ring_allgather.lua

collectives = { "allgather", "allgatherv" }

function messages(ranks)
  return ranks * (ranks - 1)
end

function run(call)
  local right, left = (rank + 1) % size, (rank - 1) % size
  mpi.copy(call.send, call.recv:block(rank))
  for step = 1, size - 1 do
    local outgoing, incoming = (rank - step + 1) % size, (rank - step) % size
    mpi.sendrecv(right, call.recv:block(outgoing), left, call.recv:block(incoming))
  end
end
