#!lua flags=allow-oom
-- Gives back to budgets what was paid for pages that are to be fetched again.
for name, pages in pairs(args.pages) do refund(name, pages) end
