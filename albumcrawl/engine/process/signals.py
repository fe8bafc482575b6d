"""albumcrawl's own Scrapy signals."""

#: A host refused a request. Argument: `proxy`, the pool's name for the one that was used, or "".
blocked = object()
#: A worker began or ended its part in a pass. Handlers may be coroutines.
run_began = object()
run_ended = object()
#: A lane was paused. Argument: `pause`.
paused = object()
#: A host gave its first page after a pause. Argument: `host`.
host_recovered = object()
#: Workers were found dead, and their pages were taken back. Argument: `workers`.
workers_died = object()
#: Another worker, or an earlier run in this pass, has shared cookies. Argument: `cookies`.
cookies_shared = object()
