function dimensions = sliding_dimensions(A, count, options)
% The dimensions of A that a window slides along: the option Dimensions, the first `count` if the
% window has more than two, or else the rows and the columns.
has_planes = ~isempty(options.ChannelAxis) || ~isempty(options.DataFormat);
if isfield(options, 'Dimensions') && ~isempty(options.Dimensions)
    dimensions = options.Dimensions(:).';
elseif count > 2
    dimensions = 1:count;
else
    dimensions = ridge.internal.image_dimensions('A', A, options);
    dimensions = dimensions(2:3);
    return
end
if has_planes
    error('ridge:argument', 'ChannelAxis and DataFormat are for a window over rows and columns');
end
end
