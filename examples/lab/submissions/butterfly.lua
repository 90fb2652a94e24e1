local sum, step = math.random(1000), 1
while step < size do
  local peer = rank ~ step
  sum = sum + mpi.sendrecv(peer, params.size, peer, params.size, { value = sum }).value
  step = 2 * step
end
print(sum)
