<clickhouse>
    <listen_host>{listen_host}</listen_host>
    <!-- A users element in this file would be silently ignored. -->
    <users_config>{users_path}</users_config>
    <!-- No logger element: chDB ignores its level and traces every query. -->

    <!-- The defaults assume that ClickHouse has the machine to itself. -->
    <max_server_memory_usage>{memory_limit}</max_server_memory_usage>
    <!-- Count this process's memory, not that of everything in its container. -->
    <memory_worker_use_cgroup>0</memory_worker_use_cgroup>
    <mark_cache_size>67108864</mark_cache_size>
    <index_mark_cache_size>16777216</index_mark_cache_size>
    <primary_index_cache_size>67108864</primary_index_cache_size>
    <query_condition_cache_size>16777216</query_condition_cache_size>
    <compiled_expression_cache_size>16777216</compiled_expression_cache_size>
    <uncompressed_cache_size>0</uncompressed_cache_size>
    <max_thread_pool_free_size>16</max_thread_pool_free_size>
    <background_pool_size>4</background_pool_size>
    <background_schedule_pool_size>4</background_schedule_pool_size>
    <background_common_pool_size>2</background_common_pool_size>
    <background_distributed_schedule_pool_size>2</background_distributed_schedule_pool_size>
    <background_move_pool_size>1</background_move_pool_size>
    <background_fetches_pool_size>1</background_fetches_pool_size>
    <background_buffer_flush_schedule_pool_size>1</background_buffer_flush_schedule_pool_size>
    <background_message_broker_schedule_pool_size>1</background_message_broker_schedule_pool_size>

    <merge_tree>
        <!-- An acknowledged insert must survive a power cut, and so must its merges. -->
        <fsync_after_insert>1</fsync_after_insert>
        <fsync_part_directory>1</fsync_part_directory>
        <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
        <!-- No query here uses column statistics, and every merge would build them. -->
        <auto_statistics_types/>
        <!-- These must stay below the size of the smaller merge pool. -->
        <number_of_free_entries_in_pool_to_execute_mutation>2</number_of_free_entries_in_pool_to_execute_mutation>
        <number_of_free_entries_in_pool_to_execute_optimize_entire_partition>2</number_of_free_entries_in_pool_to_execute_optimize_entire_partition>
        <number_of_free_entries_in_pool_to_lower_max_size_of_merge>2</number_of_free_entries_in_pool_to_lower_max_size_of_merge>
    </merge_tree>

    {extra}
</clickhouse>
