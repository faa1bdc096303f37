-- name: start
insert into connections (tenant, name, started_at, poll_at)
values (%(tenant)s, %(name)s, %(now)s, %(now)s)
on conflict (tenant, name) do update set name = excluded.name
returning started_at;

-- name: claim_poll
update connections set poll_at = %(until)s
where tenant = %(tenant)s and name = %(name)s and greatest(poll_at, resting_until) <= %(now)s
returning cursor;

-- name: move_cursor
update connections set cursor = %(cursor)s, poll_at = %(until)s
where tenant = %(tenant)s and name = %(name)s;

-- name: end_poll
update connections set poll_at = %(next)s, problem = %(problem)s,
    problem_since = case when %(problem)s::text is not null then coalesce(problem_since, %(now)s) end
where tenant = %(tenant)s and name = %(name)s;

-- name: pause_until
update connections set resting_until = greatest(resting_until, %(until)s)
where tenant = %(tenant)s and name = %(name)s;

-- name: import_progress
select imports -> %(what)s from connections where tenant = %(tenant)s and name = %(name)s;

-- name: save_import_progress
update connections set imports = imports || jsonb_build_object(%(what)s::text, %(progress)s::jsonb)
where tenant = %(tenant)s and name = %(name)s;

-- name: problems
select name, null, problem, problem_since from connections
where tenant = %(tenant)s and name = any(%(names)s) and problem is not null
union all
(select connection, remote_id, problem, null from remote_threads
where tenant = %(tenant)s and connection = any(%(names)s) and due_at is not null and failures >= 3
order by due_at limit 20);
