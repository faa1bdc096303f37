-- name: pending_tenants
select topic, tenant
from unnest(%(topics)s::text[]) as wanted (topic), pending_tenants(topic) as head, lateral (
    select from pending_events
    where topic = wanted.topic and tenant = head.tenant and due_at <= %(now)s
        and (%(busy_threads)s::text[] = '{}' or (topic, tenant, thread_of(seq)) not in (
            select * from unnest(
                %(busy_topics)s::text[], %(busy_tenants)s::text[], %(busy_threads)s::text[])))
    order by due_at, seq limit 1
) as first
where first_due <= %(now)s;

-- name: pending_events
select (select stored_event(events) from events where seq = due.seq) from (
    select due_at, seq from unnest(%(topics)s::text[]) as wanted (topic), lateral (
        select due_at, seq from pending_events
        where topic = wanted.topic and tenant = %(tenant)s and due_at <= %(now)s
            and (%(busy_threads)s::text[] = '{}' or thread_of(seq) <> all(%(busy_threads)s::text[]))
        order by due_at, seq limit %(limit)s
    ) as oldest
    order by due_at, seq limit %(limit)s
) as due
order by due_at, seq;

-- name: inbox_tenants
with recursive heads (topic, partition, tenant) as (
    select topic, partition, ''
    from unnest(%(topics)s::text[], %(partitions)s::integer[]) as owned (topic, partition)
    union all
    select heads.topic, heads.partition, next.tenant from heads, lateral (
        select tenant from inbox
        where topic = heads.topic and partition = heads.partition and tenant > heads.tenant
        order by tenant, seq limit 1
    ) as next
)
select distinct topic, tenant from heads, lateral (
    select from inbox
    where topic = heads.topic and partition = heads.partition and tenant = heads.tenant
        and (topic, tenant, thread_id) not in (select * from unnest(
            %(busy_topics)s::text[], %(busy_tenants)s::text[], %(busy_threads)s::text[]))
    order by seq limit 1
) as first;

-- name: inbox_events
-- An event that has been erased is null.
select id, (select stored_event(events) from events where tenant = %(tenant)s and id = due.id) from (
    select id, seq
    from unnest(%(topics)s::text[], %(partitions)s::integer[]) as owned (topic, partition), lateral (
        select id, seq from inbox
        where topic = owned.topic and partition = owned.partition and tenant = %(tenant)s
            and thread_id <> all(%(busy_threads)s::text[])
        order by seq limit %(limit)s
    ) as oldest
    order by seq limit %(limit)s
) as due
order by seq;

-- name: stored
select tenant, id from events
join unnest(%(tenants)s::text[], %(ids)s::text[]) as wanted (tenant, id) using (tenant, id);

-- name: add
insert into inbox (tenant, id, thread_id, topic, partition)
select tenant, id, thread_id, topic, partition
from unnest(%(tenants)s::text[], %(ids)s::text[], %(partitions)s::integer[])
    with ordinality as given (tenant, id, partition, place)
join events using (tenant, id)
where is_pending(events)
order by place
on conflict do nothing;

-- name: add_overdue
insert into inbox (tenant, id, thread_id, topic, partition)
select tenant, id, thread_id, topic, 0
from unnest(%s::text[], %s::timestamptz[]) as wanted (topic, due), pending_tenants(topic) as head,
    lateral (
        select id, thread_id, due_at, seq
        from pending_events,
            lateral (select id, thread_id from events where seq = pending_events.seq limit 1) as event
        where topic = wanted.topic and tenant = head.tenant and due_at <= wanted.due
            and not exists (select from inbox where (tenant, id) = (head.tenant, event.id))
        order by due_at, seq limit 5000
    ) as oldest
where first_due <= due
order by due_at, seq
on conflict do nothing;

-- name: adopt_orphans
update inbox set partition = 0
from unnest(%s::text[], %s::integer[]) as topics (name, partition_count)
where topic = name and partition >= partition_count;

-- name: remove
delete from inbox where tenant = %s and id = any(%s);
