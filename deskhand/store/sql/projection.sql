-- name: postponed_tenants
select distinct tenant from postponed_events where projection = %s;

-- name: exclude_erasures
select tenant from unnest(%s::text[]) as given (tenant) where try_exclude_erasure(tenant);

-- name: postpone
insert into postponed_events (projection, xact, seq, tenant) values (%s, %s::xid8, %s, %s)
on conflict do nothing;

-- name: take_postponed
delete from postponed_events where projection = %(name)s and seq in (
    select seq from postponed_events where projection = %(name)s and tenant = any(%(tenants)s)
    order by xact, seq limit 500)
returning seq;

-- name: page
select stored_event(events) from events where seq = any(%(seqs)s::bigint[]) order by xact, seq;

-- name: threads_on_page
-- Whoever changes several conversations' rows locks them in this order.
select distinct tenant, thread_id from events where seq = any(%(seqs)s::bigint[])
order by tenant, thread_id;
