-- name: current
select body from policies where tenant = %s order by version desc limit 1;

-- name: version
select body from policies where tenant = %s and version = %s;

-- name: add
insert into policies (tenant, version, body, changes, created_at)
values (%s, %s, %s::json, %s, %s)
on conflict do nothing;

-- name: changes
select created_at, changes from policies
where tenant = %s and changes <> '{}' order by version desc limit %s;

-- name: tenants
select tenant from policies where version = 1;
