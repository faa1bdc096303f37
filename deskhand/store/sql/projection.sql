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

-- name: threads_ending_on_page
-- In a backlog, one conversation's events are spread over many pages. The offset keeps the
-- planner to one index lookup for each event.
select tenant, thread_id from events as own
where seq = any(%(seqs)s::bigint[]) and not exists (
    select from events as later
    where (later.tenant, later.thread_id) = (own.tenant, own.thread_id)
        and later.topic = any(%(topics)s) and (later.xact, later.seq) > (own.xact, own.seq)
    offset 0);
