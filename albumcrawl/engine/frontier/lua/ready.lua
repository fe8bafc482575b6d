#!lua flags=allow-oom
-- Opens a pass to workers, unless Redis lost it while it was being prepared.
if call('HGET', state, 'pass') ~= args.pass then return 0 end
call('HSET', state, 'ready', 1)
call('HDEL', state, 'blank')
return 1
