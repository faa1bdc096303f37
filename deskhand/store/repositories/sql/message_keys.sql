-- name: remember_doc
update documents set message_key = %(key)s
where tenant = %(tenant)s and id = %(id)s and removed_at is null
    and message_key is distinct from %(key)s;

-- name: remember_record
-- Found by its id alone, for the reason that retire_record gives.
with same_id as materialized (select seq, tenant, kind, removed_at from records where id = %(id)s)
update records set message_key = %(key)s
where message_key is distinct from %(key)s and seq = (
    select seq from same_id where tenant = %(tenant)s and kind = %(kind)s and removed_at is null
);

-- name: docs
select tenant, '*', id, bool_or(message_key = %(key)s) is true, bool_or(removed_at is null)
from documents where message_key = %(key)s or id = any(%(ids)s)
group by tenant, id order by tenant, id;

-- name: records
select tenant, kind, id, bool_or(message_key = %(key)s) is true, bool_or(removed_at is null)
from records where message_key = %(key)s or id = any(%(ids)s)
group by tenant, kind, id order by tenant, kind, id;
