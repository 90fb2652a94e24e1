-- A stencil on a line of ranks: exchange the borders while computing the interior, then agree on the residual.
--   collsim run examples/halo_exchange.lua --ranks 64 --size 64KiB

local halo, steps = params.size or "8KiB", params.steps or 10
local left = rank > 0 and rank - 1 or mpi.PROC_NULL
local right = rank < size - 1 and rank + 1 or mpi.PROC_NULL

for _ = 1, steps do
  local requests = { mpi.irecv(left, halo), mpi.irecv(right, halo), mpi.isend(left, halo), mpi.isend(right, halo) }
  mpi.compute("50us")
  mpi.waitall(requests)
  mpi.allreduce(8)
end

if rank == 0 then print(("%.1f us a step"):format(mpi.wtime() / steps * 1e6)) end
