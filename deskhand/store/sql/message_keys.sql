-- name: remember_doc
update documents set message_key = %(key)s
where tenant = %(tenant)s and id = %(id)s and removed_at is null
    and message_key is distinct from %(key)s;

-- name: remember_record
update records set message_key = %(key)s
where tenant = %(tenant)s and kind = %(kind)s and id = %(id)s and removed_at is null
    and message_key is distinct from %(key)s;

-- name: docs
select tenant, '*', id, bool_or(message_key = %(key)s) is true, bool_or(removed_at is null)
from documents where message_key = %(key)s or id = any(%(ids)s)
group by tenant, id order by tenant, id;

-- name: records
select tenant, kind, id, bool_or(message_key = %(key)s) is true, bool_or(removed_at is null)
from records where message_key = %(key)s or id = any(%(ids)s)
group by tenant, kind, id order by tenant, kind, id;
