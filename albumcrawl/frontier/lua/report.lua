#!lua flags=allow-oom
-- Tells lanes how requests went. Any trouble puts a lane in doubt: one request at a time probes
-- it until one succeeds. A block, or a run of faults, pauses it as well.
-- Returns the pauses that began, and `stranded` if every way out has used up its tries.
local MAX_SLOW, RECOVERY, FAULTS_TO_PAUSE = 8, 0.99, 3
local result = {pauses = {}}

local function hold(key, lane, ms)
  lane.resume = math.max(lane.resume, now + ms)
  call('ZREMRANGEBYSCORE', PAUSED, '-inf', now)
  call('ZADD', PAUSED, lane.resume, key)
end

local function routes(report)
  return report.proxy == '' and {''} or call('LRANGE', args.pool, 0, -1)
end

local function way_out(route) return load_lane('*', route == '' and args.machine or route) end

local function all_spent(report)
  for _, route in ipairs(routes(report)) do
    local own_strikes = report.kind == 'route' and 0 or load_lane(report.host, route).strikes
    if own_strikes < report.max_tries and way_out(route).strikes < args.max_tries then
      return false
    end
  end
  return true
end

-- The next run starts with all its tries, and waits only if the host asked for that.
local function give_up(report)
  for _, route in ipairs(routes(report)) do
    local lane, key = load_lane(report.host, route)
    if report.kind == 'route' then lane, key = way_out(route) end
    lane.strikes, lane.misses, lane.resume = 0, 0, now + report.retry_after_ms
    call('ZADD', PAUSED, lane.resume, key)
    save_lane(key, lane)
  end
  if report.kind == 'route' then
    result.stranded = report.reason
  elseif report.own then
    call('HSET', state, 'halt', cjson.encode(report))
  else
    call('HSET', prefix .. 'dead', report.host, 'host given up: ' .. report.reason)
    call('ZADD', due, 'XX', now, report.host)
  end
end

local function strike(key, lane, report)
  lane.strikes = math.min(lane.strikes + 1, report.max_tries)
  lane.paused_at, lane.reason, lane.kind, lane.max_tries = now, report.reason, report.kind, report.max_tries
  hold(key, lane, lane.strikes * args.step_ms)
  save_lane(key, lane)
  if lane.strikes >= report.max_tries and all_spent(report) then return give_up(report) end
  result.pauses[#result.pauses + 1] = {key = key, lane = lane, now = now}
end

local function answered(report)
  local lane, key = load_lane(report.host, report.proxy)
  if report.probe and report.at >= lane.paused_at then
    -- One page was refused again while others work. So this is how the host forbids single pages,
    -- and no reason to slow down, unless it has also refused a page that worked before.
    if lane.second_refusal and lane.strikes == 0 then
      lane.forbids_with = lane.second_refusal
      if not lane.has_blocked then lane.slow = 1 end
    end
    lane.doubt, lane.prober, lane.second_refusal = nil, nil, nil
    lane.strikes, lane.misses, lane.cleared_at = 0, 0, now
    save_lane(key, lane)
    call('ZADD', due, 'XX', now, report.host)
  elseif lane.slow > 1 and not lane.doubt then
    lane.slow = math.max(1, lane.slow * RECOVERY ^ report.count)
    lane.has_blocked = lane.has_blocked and lane.slow > 1
    save_lane(key, lane)
  end
  lane, key = way_out(report.proxy)
  if lane.strikes > 0 and report.at >= lane.paused_at then call('DEL', key) end
end

local function troubled(report)
  local lane, key = load_lane(report.host, report.proxy)
  local block = report.kind == 'block'
  if report.retry_after_ms > 0 then
    lane.reason, lane.kind, lane.max_tries = report.reason, report.kind, report.max_tries
    hold(key, lane, report.retry_after_ms)
  end
  -- Requests that were already in flight when the pause began are no news.
  if report.at <= lane.paused_at then return save_lane(key, lane) end
  if report.probe or not lane.doubt then lane.misses = lane.misses + 1 end
  if report.probe then lane.prober = nil end
  lane.doubt = true
  if block and report.tries > 0 and not report.probe and report.reason ~= 'HTTP 429' then
    lane.second_refusal = report.reason
  end
  lane.has_blocked = lane.has_blocked or (block and (report.canary or report.reason == 'HTTP 429'))
  local outage = report.probe and (block or report.canary or lane.misses >= FAULTS_TO_PAUSE)
  local fresh_block = block and report.tries == 0 and report.reason ~= lane.forbids_with
  if not (outage or fresh_block) then return save_lane(key, lane) end
  if block and lane.strikes == 0 then lane.slow = math.min(lane.slow * 2, MAX_SLOW) end
  lane.misses, lane.second_refusal = FAULTS_TO_PAUSE, nil
  strike(key, lane, report)
end

for _, report in ipairs(args.reports) do
  if report.kind == 'ok' then
    answered(report)
  elseif report.kind ~= 'route' then
    troubled(report)
  else
    local lane, key = way_out(report.proxy)
    if report.at > lane.paused_at then strike(key, lane, report) end
  end
end
return cjson.encode(result)
