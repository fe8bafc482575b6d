#!lua
-- Shares a robots.txt (ARGV[3]). Its Crawl-delay holds from now, the request for it included.
-- A host's http and https files may differ, so one with no delay leaves the other's in place.
call('HSET', prefix .. 'robots', args.origin, ARGV[3])
if args.delay_ms == 0 then return end
call('HSET', prefix .. 'delays', args.host, args.delay_ms)
local lane, key = load_lane(args.host, '')
lane.next, lane.last = math.max(lane.next, now + args.delay_ms), now
save_lane(key, lane)
