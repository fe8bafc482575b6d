#!lua flags=allow-oom
-- Tells lanes of blocks, outages and recoveries. Trouble pauses a lane. After the pause, one
-- request at a time probes it until one succeeds.
-- Returns the pauses that began, and `stranded` if every way out has used up its tries.
local MAX_SLOW, RECOVERY = 8, 0.99
local result = {pauses = {}}

local function hold(key, lane, ms)
  lane.resume = math.max(lane.resume, now + ms)
  call('ZREMRANGEBYSCORE', PAUSED, '-inf', now)
  call('ZADD', PAUSED, lane.resume, key)
end

local function routes(report)
  return report.proxy == '' and {''} or call('LRANGE', args.pool, 0, -1)
end

local function lane_for(report, route)
  if report.kind == 'route' then return way_out(route) end
  return load_lane(report.host, route)
end

local function all_spent(report)
  for _, route in ipairs(routes(report)) do
    if lane_for(report, route).strikes < report.max_tries
      and way_out(route).strikes < args.max_tries then
      return false
    end
  end
  return true
end

-- The next run starts with all its tries, and waits only if the host asked for that.
local function give_up(report)
  for _, route in ipairs(routes(report)) do
    local lane, key = lane_for(report, route)
    lane.strikes, lane.resume = 0, now + report.retry_after_ms
    call('ZADD', PAUSED, lane.resume, key)
    save_lane(key, lane)
  end
  if report.kind == 'route' then
    result.stranded = report.reason
  elseif report.own then
    call('HSET', prefix .. 'halted', report.host, cjson.encode(report))
  else
    call('HSET', prefix .. 'dead', report.host, 'host given up: ' .. report.reason)
    call('ZADD', due, 'XX', now, report.host)
  end
end

local function troubled(report)
  local lane, key = lane_for(report, report.proxy)
  if report.own then call('SADD', prefix .. 'own', report.host) end
  if report.retry_after_ms > 0 then
    lane.asked = math.max(lane.asked or 0, now + report.retry_after_ms)
    hold(key, lane, report.retry_after_ms)
  end
  -- Requests that were already in flight when the pause began are no news.
  if report.at <= lane.paused_at then return save_lane(key, lane) end
  if report.kind == 'block' and lane.strikes == 0 then
    lane.slow = math.min(lane.slow * 2, MAX_SLOW)
  end
  lane.doubt, lane.prober, lane.paused_at = true, nil, now
  lane.reason, lane.kind, lane.max_tries = report.reason, report.kind, report.max_tries
  lane.strikes = math.min(lane.strikes + 1, report.max_tries)
  hold(key, lane, lane.strikes * args.step_ms)
  save_lane(key, lane)
  if lane.strikes >= report.max_tries and all_spent(report) then return give_up(report) end
  result.pauses[#result.pauses + 1] = {key = key, lane = lane, now = now}
end

local function answered(report)
  call('SADD', prefix .. 'answered', report.host)
  call('HDEL', prefix .. 'dead', report.host)
  local lane, key = load_lane(report.host, report.proxy)
  if lane.doubt and report.at > lane.paused_at then
    lane.doubt, lane.prober, lane.strikes = nil, nil, 0
    save_lane(key, lane)
    call('ZADD', due, 'XX', now, report.host)
  elseif lane.slow > 1 and not lane.doubt then
    lane.slow = math.max(1, lane.slow * RECOVERY ^ report.count)
    save_lane(key, lane)
  end
  lane, key = way_out(report.proxy)
  if lane.strikes > 0 and report.at >= lane.paused_at then call('DEL', key) end
end

for _, report in ipairs(args.reports) do
  if report.kind == 'ok' then answered(report) else troubled(report) end
end
return cjson.encode(result)
