#!lua flags=allow-oom
-- Ends the pauses of lanes that refused us before we had new cookies for them, so that a probe
-- tries those. What a host has said about our pace still holds.
for _, key in ipairs(call('ZRANGE', PAUSED, 0, -1)) do
  local host, proxy = string.match(key, '^albumcrawl:lane:([^|]*)|(.*)')
  local lane = load_lane(host, proxy)
  if for_host(args.domains, host) and lane.doubt and lane.kind == 'block' then
    if lane.paused_at <= now - args.age_ms and lane.reason ~= 'HTTP 429' then
      lane.resume, lane.paused_at, lane.slow = math.max(now, lane.asked or 0), now, 1
      lane.next = (lane.last or now) + (call('HGET', prefix .. 'delays', host) or 0)
      call('ZADD', PAUSED, lane.resume, key)
      save_lane(key, lane)
    end
    call('ZADD', due, 'XX', now, host)
  end
end
