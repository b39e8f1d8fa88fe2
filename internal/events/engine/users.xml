<clickhouse>
    <profiles>
        <default/>
        <boot>
            <max_sessions_for_user>1</max_sessions_for_user>
        </boot>
        <evenhand>
            <distributed_foreground_insert>1</distributed_foreground_insert>
            <!-- Handing each read to another thread only costs time on a local disk. -->
            <local_filesystem_read_method>pread</local_filesystem_read_method>
            <!-- Large queries spill to disk instead of meeting the memory limit. -->
            <max_bytes_before_external_group_by>{spill_bytes}</max_bytes_before_external_group_by>
            <max_bytes_before_external_sort>{spill_bytes}</max_bytes_before_external_sort>
        </evenhand>
        {extra_profiles}
    </profiles>
    <users>
        <!-- The boot query logs in without a password. It holds this user's only
             session, so nobody else can, and the grants allow nothing else. -->
        <default>
            <password/>
            <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
            <profile>boot</profile>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
                <query>GRANT SELECT ON system.numbers</query>
            </grants>
        </default>
        <evenhand>
            <password_sha256_hex>{password_sha256}</password_sha256_hex>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>evenhand</profile>
        </evenhand>
        {extra_users}
    </users>
</clickhouse>
