function options = read_sliding(pairs, names)
% read_options, with those that every sliding window has.
options = ridge.internal.read_options(pairs, ...
    [names, {'Dimensions', 'ChannelAxis', 'DataFormat', 'Border', 'Fill'}]);
ridge.internal.refuse_reflect(options.Border);
if ~isempty(options.Fill) && isempty(options.Border)
    options.Border = 'constant';
elseif strcmpi(options.Border, 'circular')
    options.Border = 'wrap';
end
end
