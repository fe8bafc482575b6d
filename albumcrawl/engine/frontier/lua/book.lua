#!lua flags=allow-oom
-- Books a turn on a lane for a request that has no lease, such as a control or a file.
-- Returns the time now, and how long to wait; or, if the lane is paused, minus how long that lasts.
local lane, key = load_lane(args.host, args.proxy)
local resume = math.max(lane.resume, way_out(args.proxy).resume)
if resume > now then return {now, math.floor(now - resume)} end
local pace = pace_of(args.host)
if not pace then return {now, 0} end
local at = math.max(now, next_turn(lane, pace))
book(lane, pace, at, args.chance)
save_lane(key, lane)
return {now, math.ceil(at - now)}
