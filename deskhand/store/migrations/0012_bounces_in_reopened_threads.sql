-- For an event that is not in the log. A new message may open an erased thread again, and reviews
-- and reports of undelivered replies then come for it from outside. A stage's output is logged
-- before it is published, so one that is missing there was erased.
create or replace function is_event_erased(owner text, topic text, id text, thread text)
returns boolean language sql stable
    return case
        when topic = 'tickets' then is_buried(owner, 'event', id)
        when topic in ('reviews', 'actions.undelivered')
            then is_buried(owner, 'event', id) or is_thread_gone(owner, thread)
        else is_buried(owner, 'thread', thread)
    end;
