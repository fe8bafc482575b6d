#!lua flags=allow-oom
-- Ends leases. args.acks: pages whose outcome is in MongoDB. args.returns: pages to try again.
-- Does nothing, and returns 0, if the links that these pages sent earlier may have been lost.
if has_forgotten() then return 0 end
local proven = {}
local any_deaths = call('EXISTS', prefix .. 'deaths') == 1

for _, ack in ipairs(args.acks) do
  local lease = end_lease(args.worker, ack.id, ack.fetched)
  if lease then
    if any_deaths then call('HDEL', prefix .. 'deaths', lease.entry) end
    if ack.canary then proven[lease.host] = lease.entry end
    if ack.fruitful then call('SADD', prefix .. 'fruitful', lease.host) end
    for _, refill in ipairs(ack.refills) do
      local name, pages = unpack(refill)
      if pages == 0 or call('HINCRBY', prefix .. 'spent', name, -pages) <= 0 then
        call('HDEL', prefix .. 'spent', name)
      end
    end
  end
end
for host, entry in pairs(proven) do call('HSET', prefix .. 'canaries', host, entry) end

for _, back in ipairs(args.returns) do
  local lease = end_lease(args.worker, back.id, false)
  if lease and not lease.canary then
    if back.entry then lease.entry, lease.priority = back.entry, SUSPECT end
    if back.delay_ms > 0 then
      lease.id = args.worker .. back.id  -- keeps twins apart
      call('ZADD', later, now + back.delay_ms, cjson.encode(lease))
      call('HINCRBY', state, 'pending', 1)
    else
      requeue(lease, true)
    end
  end
end
return 1
