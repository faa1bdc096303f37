-- name: page
select xact::text, seq, stored, (
    select stored_state(conversations) from conversations
    where (conversations.tenant, conversations.thread_id) = (page.tenant, page.thread_id)
        and topic = 'actions.review')
from (
    select xact, seq, stored_event(events) as stored, topic, tenant, thread_id from events
    where tenant = %(tenant)s and starts_with(topic, 'actions.') and topic = any(%(topics)s)
        and (xact, seq) > (%(xact)s::xid8, %(seq)s::bigint) and xact < %(horizon)s::xid8
        and (%(thread_id)s::text is null or thread_id = %(thread_id)s::text)
        and (%(types)s::text[] = '{}' or body #>> '{data,action,type}' = any(%(types)s::text[]))
    order by xact, seq limit %(limit)s
) as page
order by page.xact, seq;
