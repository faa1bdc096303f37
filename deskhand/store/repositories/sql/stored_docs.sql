-- name: listing
select id, seq from documents
where tenant = %(tenant)s and indexed_with = %(method)s
    and added_in <= %(revision)s and (removed_in is null or removed_in > %(revision)s);

-- name: documents
select seq, version, info::text, passages::text, views::text, vectors, added_in from documents
where seq = any(%s::bigint[]) and tenant = %s;

-- name: entries
select id, added_in, audience, info -> 'supersedes', entry_format, index_entry from documents
where seq = any(%s::bigint[]) and tenant = %s;
