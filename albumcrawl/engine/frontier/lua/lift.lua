#!lua flags=allow-oom
-- Ends the pauses of the blocked lanes that we have new cookies for, so that a probe tries those.
-- What a host has said about our pace still holds.
for _, key in ipairs(call('ZRANGE', PAUSED, 0, -1)) do
  local host, proxy = string.match(key, '^albumcrawl:lane:([^|]*)|(.*)')
  local lane = load_lane(host, proxy)
  local is_refused = lane.doubt and lane.kind == 'block' and lane.reason ~= 'HTTP 429'
  if is_refused and for_host(args.domains, host) then
    lane.resume, lane.paused_at, lane.slow = math.max(now, lane.asked or 0), now, 1
    lane.next = (lane.last or now) + (call('HGET', prefix .. 'delays', host) or 0)
    save_lane(key, lane)
    call('ZADD', PAUSED, lane.resume, key)
    call('ZADD', due, 'XX', now, host)
  end
end
