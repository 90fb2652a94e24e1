collectives = { "allreduce" }
requires = { "power_of_two" }
function messages(ranks, bytes) return ranks * 2 end
function run(call)
  local spare = mpi.scratch(call.bytes)
  mpi.copy(call.send, call.recv)
  for _, distance in ipairs({ 1, 2 }) do
    mpi.sendrecv(rank ~ distance, mpi.join({ call.recv:slice(0, 8), call.recv:slice(8, 56) }), rank ~ distance, spare)
    mpi.reduce_local(spare, call.recv)
  end
  mpi.native("bcast", call.recv, call.recv, { root = 1 })
end
