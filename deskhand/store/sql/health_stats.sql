-- name: waiting
select topic, count(*), min(due_at) from pending_events where due_at <= %s group by topic;

-- name: counts
select split_part(current_setting('server_version'), ' ', 1),
    (select count(*) from events where topic = 'dead-letters' and not exists (
        select from settled_letters as settled
        where (settled.tenant, settled.id) = (events.tenant, events.id))),
    (select count(*) from dispatches where state in ('failed', 'in_doubt')),
    (select count(*) from queue where needs_person),
    (select count(*) from queue where needs_person and due < %s);
