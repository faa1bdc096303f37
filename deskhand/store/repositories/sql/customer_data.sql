-- name: records
select body, updated_at from records
where tenant = %s and customer_id = %s and kind = %s and removed_at is null
order by id limit %s;

-- name: kinds
select distinct kind from records where tenant = %s and customer_id = %s and removed_at is null;

-- name: shared
select body, updated_at from records
where tenant = %(tenant)s and customer_id is null and kind = %(kind)s and removed_at is null
    and (%(ids)s::text[] is null or id = any(%(ids)s))
order by id limit %(limit)s;

-- name: customers_with_email
select body, updated_at from records where tenant = %s and email = %s and removed_at is null;

-- name: belonging_to_others
select name from unnest(%(names)s::text[]) as given (name), lateral (
    select array_agg(customer_id) as owners from records
    where tenant = %(tenant)s and removed_at is null and customer_id is not null
        and (id in (name, upper(name), lower(name)) or email = lower(name))
) as found
where owners is not null and not coalesce(%(customer_id)s = any(owners), false);

-- name: retire_record
-- The row is found by its id alone. Until a new table has statistics, the planner would otherwise
-- take an index by tenant and kind, and read every record for each one that is imported.
with same_id as materialized (
    select seq, tenant, kind, version, removed_at from records where id = %(id)s
)
update records set removed_at = now() where seq = (
    select seq from same_id
    where tenant = %(tenant)s and kind = %(kind)s and removed_at is null
        and version is distinct from %(version)s
);

-- name: add_record
insert into records (tenant, kind, id, customer_id, email, version, body, updated_at)
values (%(tenant)s, %(kind)s, %(id)s, %(customer_id)s, %(email)s, %(version)s, %(body)s::json,
        coalesce(%(updated_at)s, now()))
on conflict (tenant, kind, id) where removed_at is null
do update set updated_at = excluded.updated_at;

-- name: log_lines
select body from log_lines
where tenant = %s and customer_id = %s and time between %s and %s
order by time desc, id limit %s;

-- name: add_log_line
insert into log_lines (tenant, id, customer_id, time, body) values (%s, %s, %s, %s, %s::json)
on conflict do nothing;

-- name: count_log_lines
select count(*) from log_lines where tenant = %s and id = any(%s);

-- name: expire_log_lines
delete from log_lines where time < %s and try_exclude_erasure(tenant);
