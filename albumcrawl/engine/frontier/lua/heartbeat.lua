#!lua flags=allow-oom
-- Takes back pages that nobody holds. With args.leaving, signs the worker off.
-- Returns the workers that were found dead.
call('ZADD', workers, now + args.lease_ms, args.worker)
call('HSET', prefix .. 'rates', args.worker, args.rate)
call('HSET', prefix .. 'quotas', args.worker, args.quota or '')

-- A reply was lost, or Redis came back from an older copy: it lists pages that we do not hold.
local held = {}
for _, id in ipairs(args.held) do held[tostring(id)] = true end
for _, id in ipairs(call('HKEYS', leases(args.worker))) do
  if not held[id] then requeue(end_lease(args.worker, id, false), true) end
end

if args.leaving then reclaim(args.worker) end
return args.reclaim and reclaim_from_the_silent() or {}
