-- name: add
insert into remote_threads (tenant, thread_id, connection, remote_id)
values (%(tenant)s, %(thread_id)s, %(name)s, %(remote_id)s)
on conflict do nothing;

-- name: touch
insert into remote_threads (tenant, thread_id, connection, remote_id, due_at)
values (%(tenant)s, %(thread_id)s, %(name)s, %(remote_id)s, %(now)s)
on conflict (tenant, thread_id) do update
set touches = remote_threads.touches + 1, due_at = coalesce(remote_threads.due_at, excluded.due_at);

-- name: take
update remote_threads set due_at = %(until)s
where tenant = %(tenant)s and thread_id = (
    select thread_id from remote_threads
    where tenant = %(tenant)s and connection = %(name)s and due_at <= %(now)s
        and not exists (
            select from connections
            where tenant = %(tenant)s and name = %(name)s and resting_until > %(now)s)
    order by due_at limit 1 for update skip locked)
returning thread_id, remote_id, known, given, touches, failures;

-- name: find
select thread_id, remote_id, known, given, touches, failures from remote_threads
where tenant = %(tenant)s and connection = %(name)s and thread_id = %(thread_id)s;

-- name: finish
update remote_threads set known = %(known)s::json, failures = 0, problem = null,
    due_at = case when touches = %(touches)s then %(again)s::timestamptz else %(now)s end
where tenant = %(tenant)s and thread_id = %(thread_id)s;

-- name: postpone
update remote_threads set due_at = %(until)s, failures = failures + 1, problem = %(problem)s
where tenant = %(tenant)s and thread_id = %(thread_id)s;

-- name: save_applied_labels
update remote_threads set given = %(given)s::json
where tenant = %(tenant)s and thread_id = %(thread_id)s;

-- name: continued_by
select remote_id from unnest(%(marks)s::text[], %(ids)s::text[]) with ordinality
    as given (mark, id, place), lateral (
    select thread_id from dispatches where tenant = %(tenant)s and mark = given.mark
    union all
    select thread_id from dispatches where tenant = %(tenant)s and replaced_id = given.mark
    union all
    select thread_id from events where tenant = %(tenant)s and ticket_id = given.id
) as found
join remote_threads using (thread_id)
where tenant = %(tenant)s and connection = %(name)s
order by place limit 1;

-- name: is_being_decided
select exists (
    select from events where tenant = %(tenant)s and thread_id = %(thread_id)s
        and topic in ('tickets', 'intents', 'contexts', 'actions.proposed') and is_pending(events));
