function dimensions = image_dimensions(name, A, options)
% The dimensions of A that hold the batch, the rows, the columns and the channels, by the options
% DataFormat and ChannelAxis. Without either, a last dimension that is long for channels is refused.
% With the option Volume, the slices precede the rows.
is_volume = isfield(options, 'Volume') && options.Volume;
letters = options.DataFormat;
if ~isempty(options.ChannelAxis)
    if ~isempty(letters)
        error('ridge:argument', 'ChannelAxis and DataFormat both give the dimensions; drop one');
    end
    letters = format_of(options.ChannelAxis, name, ndims(A));
elseif isempty(letters)
    letters = 'SSCB';
    if ndims(A) == 3 && size(A, 3) > 4
        error('ridge:argument', ['%s has the size %s, whose last dimension is long for ' ...
              'channels; pass ''ChannelAxis'', 3 if its planes are %s(:, :, k), or 1 if they ' ...
              'are %s(k, :, :)'], name, mat2str(size(A)), name, name);
    elseif ndims(A) == 4 && size(A, 4) > 4
        error('ridge:argument', ['%s has the size %s, whose last dimension is long for ' ...
              'channels; pass ''ChannelAxis'', 3 for rows x columns x channels x batch, or 2 ' ...
              'for batch x channels x rows x columns'], name, mat2str(size(A)));
    end
elseif ~ischar(letters) || ...
       isempty(regexp(sort(upper(letters(:).')), sprintf('^B?C?S{%d}$', 2 + is_volume), 'once'))
    error('ridge:argument', ['DataFormat must have two S, and at most one C and one B; ' ...
          'ridge.ssim also takes three S']);
elseif numel(letters) < ndims(A)
    error('ridge:argument', ...
          'DataFormat has %d letters, but %s has %d dimensions', numel(letters), name, ndims(A));
end
letters = upper(letters);
letters = [letters, setdiff('BC', letters)];
space = circshift(find(letters == 'S'), double(is_volume), 2);
dimensions = [find(letters == 'B'), space, find(letters == 'C')];
end

function letters = format_of(axis, name, count)
if count <= 3
    formats = {'CSS', 'SCS', 'SSC'};
else  % With channels at either end, the batch could be at either end of the rest.
    formats = {'', 'BCSS', 'SSCB'};
end
if ~(isnumeric(axis) && isscalar(axis) && any(axis == 1:3)) || isempty(formats{axis}) || count > 4
    error('ridge:argument', ['%s has %d dimensions; ChannelAxis must be 1, 2 or 3 for three, ' ...
          'and 2 or 3 for four, and other orders need a DataFormat'], name, count);
end
letters = formats{axis};
end
