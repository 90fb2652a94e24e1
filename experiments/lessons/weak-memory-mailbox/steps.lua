-- Time steps that each end in a small reduction.
for step = 1, 20 do
  mpi.compute("20us")
  mpi.allreduce(64)
end
