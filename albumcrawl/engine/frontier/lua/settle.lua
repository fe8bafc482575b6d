#!lua flags=allow-oom
-- Ends leases. args.acks: pages whose outcome is in MongoDB. args.returns: pages to try again.
-- Does nothing, and returns 0, if the links that these pages sent earlier may have been lost.
if has_forgotten() then return 0 end
local any_deaths = call('EXISTS', prefix .. 'deaths') == 1

local function acknowledge(ack)
  local lease = end_lease(args.worker, ack.id, ack.fetched)
  if not lease then return end
  if any_deaths then call('HDEL', prefix .. 'deaths', lease.entry) end
  local claim = options(lease.entry).claim
  if claim then call('HDEL', prefix .. 'claims', claim) end
  for _, refill in ipairs(ack.refills or NONE) do refund(unpack(refill)) end
end

for _, ack in ipairs(args.acks) do acknowledge(ack) end
-- args.plain: the ids of acknowledged pages that hold nothing but their lease.
if any_deaths then
  for _, id in ipairs(args.plain) do acknowledge({id = id}) end
elseif #args.plain > 0 then
  call('HINCRBY', state, 'leased', 0 - call('HDEL', leases(args.worker), unpack(args.plain)))
end
if #args.fruitful > 0 then call('SADD', prefix .. 'fruitful', unpack(args.fruitful)) end
if args.writes > (tonumber(call('HGET', state, 'writes')) or 0) then
  call('HSET', state, 'writes', args.writes)
end

for _, back in ipairs(args.returns) do
  local lease = end_lease(args.worker, back.id, false)
  if lease then
    if back.entry then
      if any_deaths then call('HDEL', prefix .. 'deaths', lease.entry) end
      lease.entry, lease.host, lease.priority = back.entry, back.host, RETRY
    end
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
