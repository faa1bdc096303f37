-- name: tenants_to_examine
select distinct tenant from unexamined_questions;

-- name: try_lock
select pg_try_advisory_xact_lock(hashtext('deskhand.incidents'), hashtext(%s));

-- name: take_questions
-- One that has no vector yet waits. One that has since been removed is taken, and is in no traffic.
delete from unexamined_questions where seq = any(array(
    select seq from unexamined_questions as new
    where tenant = %s and coalesce((
        select vector is not null from questions
        where (tenant, thread_id, id) = (new.tenant, new.thread_id, new.id)), true)
    order by asked_at limit 500 for update skip locked))
returning thread_id, id, asked_at;

-- name: traffic
select thread_id, id, asked_at, sender, vector from questions
where tenant = %(tenant)s and encoder = %(encoder)s and asked_at between %(since)s and %(until)s
order by asked_at desc limit %(limit)s;

-- name: recent_members
select thread_id, question, incident from incident_tickets
where tenant = %s and asked_at >= %s order by incident;

-- name: create
insert into incidents (tenant, number, raised_at, seen, usual)
select %(tenant)s, coalesce(max(number), 0) + 1, %(now)s, %(seen)s, %(usual)s
from incidents where tenant = %(tenant)s
returning number;

-- name: add_members
insert into incident_tickets (tenant, thread_id, incident, question, asked_at, text, customer_id)
select tenant, thread_id, %(incident)s, id, asked_at, text, customer_id
from unnest(%(threads)s::text[], %(ids)s::text[]) with ordinality as given (thread_id, id, place)
join questions using (thread_id, id)
where tenant = %(tenant)s order by place
on conflict do nothing;

-- name: recently_active
select tenant, number from incidents
where closed_at is null and exists (
    select from incident_tickets as member
    where (member.tenant, incident) = (incidents.tenant, number) and asked_at >= %s);

-- name: member_customers
select customer_id, min(asked_at) from incident_tickets
where tenant = %(tenant)s and incident = %(number)s and customer_id is not null
group by customer_id order by min(place) limit %(limit)s;

-- name: earlier_customers
with members as (select * from incident_tickets where tenant = %(tenant)s and incident = %(number)s)
select customer_id, max(asked_at) from questions
where tenant = %(tenant)s and asked_at < (select min(asked_at) from members)
    and customer_id not in (select customer_id from members where customer_id is not null)
    and customer_id is not null
group by customer_id order by 2 desc limit %(limit)s;

-- name: errors
select line.body
from unnest(%(customers)s::text[], %(times)s::timestamptz[]) as wrote (customer_id, at), lateral (
    select body, time from log_lines
    where tenant = %(tenant)s and log_lines.customer_id = wrote.customer_id
        and time between at - %(before)s and at + %(after)s
        and (body->>'code' is not null or lower(body->>'level') <> all(%(routine)s))
    order by time desc limit 20
) as line
order by line.time;

-- name: link_error
update incidents set error_key = %(key)s, error_code = %(code)s
where tenant = %(tenant)s and number = %(number)s and error_key is distinct from %(key)s;

-- name: list
select number, title, tickets, waiting, since_closed, first_at, last_at, raised_at, seen, usual,
    error_key, error_code, closed_at, closed_by
from (
    select * from incidents
    where tenant = %(tenant)s
        and (%(number)s::integer is null or number = %(number)s)
        and (%(is_open)s::boolean is null or (closed_at is null) = %(is_open)s)
        and (%(thread_id)s::text is null or number in (
            select incident from incident_tickets
            where tenant = %(tenant)s and thread_id = %(thread_id)s))
    order by number desc
) as incident, lateral (
    select replace((array_agg(left(text, 300) order by place))[1], E'\n\n', ' – ') as title,
        count(*) as tickets,
        count(*) filter (where status not in ('answered', 'resolved')) as waiting,
        count(*) filter (where asked_at > closed_at) as since_closed,
        min(asked_at) as first_at, max(asked_at) as last_at
    from incident_tickets as member join queue using (tenant, thread_id)
    where tenant = %(tenant)s and member.incident = number
        and (%(teams)s::text[] is null or team = any(%(teams)s))
) as visible
where tickets > 0 order by number desc limit %(limit)s;

-- name: members
select thread_id, asked_at, customer_id, reply, stored_state(conversations)
from incident_tickets join queue using (tenant, thread_id)
    join conversations using (tenant, thread_id)
where tenant = %(tenant)s and incident = %(number)s
    and (%(teams)s::text[] is null or team = any(%(teams)s))
    and (%(threads)s::text[] is null or thread_id = any(%(threads)s))
order by status in ('answered', 'resolved'), reply is not null, place limit %(limit)s;

-- name: has_open_tickets_elsewhere
select exists (
    select from incident_tickets join queue using (tenant, thread_id)
    where tenant = %(tenant)s and incident = %(number)s and status not in ('answered', 'resolved')
        and (team is null or team <> all(%(teams)s::text[])));

-- name: record_reply
update incident_tickets set reply = %s where (tenant, incident, thread_id) = (%s, %s, %s);

-- name: set_closed
update incidents set closed_at = %(at)s, closed_by = %(by)s
where tenant = %(tenant)s and number = %(number)s
    and (closed_at is null) <> (%(at)s::timestamptz is null);
