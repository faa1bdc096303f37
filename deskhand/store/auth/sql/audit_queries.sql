-- name: page
with entries as not materialized (
    select at, 2 * seq as number, who, what, about, detail, null::json as outcome, null as cause
    from audit where tenant = %(tenant)s
    union all
    select stored_at, 2 * seq + 1, body #>> '{data,review,reviewer}',
        case when body #>> '{data,accepted}' = 'false' then %(phrases)s::jsonb ->> 'refused'
            when body #>> '{data,review,override}' = 'true'
                and body #>> '{data,review,decision}' = 'approve'
                then %(phrases)s::jsonb ->> 'override'
            else %(phrases)s::jsonb ->> (body #>> '{data,review,decision}') end,
        thread_id, '', body -> 'data', cause
    from events where tenant = %(tenant)s and topic = 'reviews.outcomes'
)
select at, number, who, what, about, detail, outcome,
    -- The warnings that were set aside are on the approved action.
    case when what = %(phrases)s::jsonb ->> 'override' then (
        select body #> '{data,overridden}' from events
        where tenant = %(tenant)s and thread_id = about and events.cause = page.cause
            and topic = 'actions.verified'
        limit 1) end
from (
    select * from entries
    where (%(at)s::timestamptz is null
            or (at <= %(at)s and (at, number) < (%(at)s, %(number)s::bigint)))
        and (%(since)s::date is null or at >= %(since)s::date::timestamptz)
        and (%(until)s::date is null or at < (%(until)s::date + 1)::timestamptz)
        and (%(about)s::text = '' or strpos(lower(about), lower(%(about)s)) > 0)
        and (%(who)s::text = '' or strpos(lower(who), lower(%(who)s)) > 0)
        and (%(what)s::text = '' or what = %(what)s)
    order by at desc, number desc limit %(limit)s
) as page
order by at desc, number desc;

-- name: kinds
select distinct what from audit where tenant = %s;
